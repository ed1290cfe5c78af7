_base_ = "tokaido_component.py"
train_dataloader = dict(
    dataset=dict(
        dataset=dict(layers=["damage"]),
        # The paper's 5,000 pasted images are 47% of its training set.
        copy_paste=dict(groups=[["concrete_damage", "exposed_rebar"]], share=0.47),
    )
)
val_dataloader = dict(dataset=dict(layers=["damage"]))
test_dataloader = val_dataloader
