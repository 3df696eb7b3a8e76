"""The call tree and the inverted flame graph, on a synthetic result."""
import harness
import screen_replay


class Graphs(screen_replay.Replay):
    def test_the_tree_opens_on_its_large_paths_and_unfolds(self):
        screen = self.replay()
        screen.press("G")
        screen.expect(r"> call tree(.*\n)+>.* - main\n.*  - scan\n.*   hash_rows\n")
        screen.press("Enter")
        screen.expect(r"^>.* \+ main\n")
        screen.expect_gone("hash_rows$")
        screen.press("Right", "Right")
        screen.expect(r"^>.*  - scan\n")
        screen.press("Left", "Left")
        screen.expect(r"^>.* - main\n.*  \+ scan\n")
        screen.press("*")
        screen.expect(r"memcpy")
        screen.expect_gone(r"  \+ \w")

    def test_the_inverted_tree_leads_from_a_function_to_its_callers(self):
        screen = self.replay()
        screen.press("G", "u")
        share = screen.expect(r"> inverted call tree(.*\n)+> *([\d.]+) .* \+ hash_rows\n")[2]
        screen.press("*")
        screen.expect(rf" - hash_rows\n *{share} .*  - scan\n *{share} .*   main\n")

    def test_the_flame_graph_inverts_and_leads_to_the_tree(self):
        screen = self.replay(env={"NO_COLOR": "1"})
        screen.press("F", "u")
        screen.expect(r"> inverted flame graph(.*\n)+>all.*\n.*│hash_rows.*\n.*│scan.*\n.*│main")
        screen.press("u")
        screen.expect(r"^>all.*\n│main 100%")
        screen.press("G", "Escape")
        screen.expect(r"\[overview\]")


if __name__ == "__main__":
    harness.main()
