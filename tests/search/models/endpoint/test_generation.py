from promptsweep.search.models.base import Completion, Request, Sampling
from promptsweep.search.models.endpoint import EndpointModel
from tests.servers import END, LlamaCpp, OpenAiChat, tokenize

OPENING = "".join(
    f"Text: {a} {b} day\nMood: ok\n\n" for a in ("my", "one") for b in ("bad", "fine")
)
SAMPLING = Sampling(max_tokens=12, stop=("1", "2", "3", "4", "\n"), seed=1, temperature=3, top_k=50)


def test_a_sample_can_start_after_a_blank_line():
    def after(text):  # as GPT-2 does, it writes a word only after a line break of its own
        following = {OPENING[:-1]: "\n", OPENING: "Text", OPENING + "Text": "\n"}
        return {following.get(text, END): 1.0}

    with LlamaCpp(after) as server:
        samples = EndpointModel(server.settings()).generate([Request(OPENING, [""])], SAMPLING)
    assert samples == [[Completion("Text", True)]]
    assert server.bodies[-1]["prompt"] == OPENING[:-1]


def test_a_chat_only_server_is_asked_to_continue():
    answer = {"\n": "Text", "Text": ":", ":": " hello", " hello": END}
    with OpenAiChat(lambda text: {answer.get(tokenize(text)[-1], END): 1.0}) as server:
        model = EndpointModel(server.settings())
        samples = model.generate([Request(OPENING, ["Text:"])], SAMPLING)
    assert samples == [[Completion(" hello", True)]]
    assert server.bodies[-1]["messages"][-1] == {"role": "user", "content": OPENING + "Text:"}
