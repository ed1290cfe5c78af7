# The paper's model, with interaction blocks that start as the identity and a depth loss that has no unit.
_base_ = "mti-net_hr18s_1xb22-200e_quakecity-544x960.py"
model = dict(
    decode_head=dict(
        start_as_identity=True,
        relative_depth=True,
        typical_depth=12,
        loss_weights=dict(depth=0.25),
        # At full weight, the eight losses of the initial predictions outvote the two that count.
        initial_weight=0.05,
        initial_at_label_size=False,
    )
)
