"""How many old prefixes the cache keeps."""

from tts_graph.backends.local.prefix_tree import PrefixTree

JOB = 4000


def hold(tree, name, length=JOB):
    slots = []
    for index in range(length):
        slots.append(tree.hold_next(slots, (name, index))[0])
    return slots


def known(tree, name):
    slots = tree.hold_prefix((name, index) for index in range(JOB))
    tree.release(slots)
    return len(slots)


def test_separate_jobs_take_little_more_than_one():
    tree = PrefixTree(10**6)
    for name in range(5):
        tree.release(hold(tree, name))
    assert tree.size == round(1.1 * JOB) + 1
    assert (known(tree, 4), known(tree, 3)) == (JOB, JOB / 10)


def test_a_busy_engine_keeps_as_much_again_as_it_has_held():
    tree = PrefixTree(10**6)
    hold(tree, "still running", 1)
    for name in range(5):
        tree.release(hold(tree, name))
    assert [known(tree, name) for name in (4, 3, 1)] == [JOB, JOB, 0]
