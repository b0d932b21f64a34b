from tts_graph.dsl.drawing import Box, draw_lanes, draw_mermaid


def lanes(*needs):
    return [line for line, _ in draw_lanes([Box("n", "t", (), each) for each in needs])]


def test_a_diamond():
    assert lanes((), (0,), (0,), (1, 2)) == ["●", "├─●", "● │", "●─╯"]


def test_a_line_passes_behind_a_lane_that_it_does_not_join():
    assert lanes((), (), (), (0, 2), (1, 3)) == ["●", "│ ●", "│ │ ●", "●─│─╯", "●─╯"]


def test_labels_cannot_leave_their_mermaid_box():
    drawn = draw_mermaid([Box("end", "sample", ('when: a < "b" %% `c`',), ())])
    label = "end: sample<br>when: a #60; #34;b#34; #37;#37; #96;c#96;"
    assert drawn == f'flowchart TD\n    n0["{label}"]'
