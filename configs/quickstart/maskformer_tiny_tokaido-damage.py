_base_ = "maskformer_tiny_tokaido-component.py"
model = dict(decode_head=dict(num_classes=3))
train_dataloader = dict(
    dataset=dict(dataset=dict(layers=["damage"]), copy_paste=dict(groups=[["concrete_damage", "exposed_rebar"]]))
)
val_dataloader = test_dataloader = dict(dataset=dict(layers=["damage"]))
