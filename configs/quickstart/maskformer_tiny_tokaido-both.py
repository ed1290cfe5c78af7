# Both layers in one model, with the queries and the steps of the two single models together.
_base_ = "maskformer_tiny_tokaido-component.py"
layers = ["component", "damage"]
model = dict(decode_head=dict(num_classes=[("component", 8), ("damage", 3)], num_queries=20))
train_cfg = dict(max_iters=2400, val_interval=2400)
train_dataloader = dict(
    dataset=dict(
        dataset=dict(layers=layers),
        copy_paste=dict(groups=[["rail", "sleeper"], ["concrete_damage", "exposed_rebar"]]),
    )
)
val_dataloader = test_dataloader = dict(dataset=dict(layers=layers))
