from annotations.methods.label_flows import Move, label_flows

SIZES = {"rare": 300, "common": 900}


def flows(lost, gained, label="rare", other="common"):
    moves = [Move([label], [other], True)] * lost + [Move([other], [label], True)] * gained
    return {flow.label: flow for flow in label_flows(moves, SIZES)}[label]


def test_a_rare_label_shrinks_only_when_the_changes_clearly_run_one_way():
    assert [flows(*each).is_shrinking for each in ((17, 3), (4, 0), (30, 22), (3, 17))] == [True, False, False, False]


def test_a_common_label_shrinks_only_by_a_large_share():
    assert [flows(lost, 0, "common", "rare").is_shrinking for lost in (40, 90)] == [False, True]


def test_precision_leaves_out_the_audit_and_a_row_that_is_set_aside_is_lost():
    moves = [Move(["rare"], [], True), Move(["rare"], ["rare", "common"], True), Move(["rare"], ["common"], False)]
    rare, common = label_flows(moves, SIZES)
    assert (rare.suspects, rare.precision, rare.lost, rare.gained) == (2, 0.5, 2, 0)
    assert (common.precision, common.change) == (None, 2)
