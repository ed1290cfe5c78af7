# Both layers. A photo that is meant for one of them is unlabelled in the other.
_base_ = "tokaido_component.py"
layers = ["component", "damage"]
train_dataloader = dict(
    dataset=dict(
        dataset=dict(layers=layers),
        copy_paste=dict(groups=[["rail", "sleeper"], ["concrete_damage", "exposed_rebar"]], share=0.4),
    )
)
val_dataloader = test_dataloader = dict(dataset=dict(layers=layers))
