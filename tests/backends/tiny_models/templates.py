"""Short chat templates with each family's turn structure and order of images."""

# Jinja drops a newline that follows a block tag, so these write it as an expression.
_NEWLINE = "{{ '\\n' }}"

_ALTERNATING = (
    "{% for turn in turns %}{% if turn.role != loop.cycle('user', 'assistant') %}"
    "{{ raise_exception('Conversation roles must alternate user/assistant') }}"
    "{% endif %}{% endfor %}"
)
_ALL_TURNS = "{% set turns = messages %}"
_SYSTEM_APART = (
    "{% set system = messages[0] if messages[0].role == 'system' else none %}"
    "{% set turns = messages[1:] if system else messages %}"
)


def _content(image="", trim=False):
    """Define `content(turn)`, which writes a turn's parts in the order given."""
    text = " | trim" if trim else ""
    return (
        "{% macro content(turn) %}"
        "{% if turn.content is string %}{{ turn.content" + text + " }}"
        "{% else %}{% for part in turn.content %}"
        "{% if part.type == 'image' %}" + image + "{% else %}{{ part.text" + text + " }}{% endif %}"
        "{% endfor %}{% endif %}{% endmacro %}"
    )


def _reply(opening):
    return "{% if add_generation_prompt %}" + opening + "{% endif %}"


def _chatml(image="", before="", opening=""):
    return (
        _content(image)
        + before
        + "{% for turn in messages %}"
        + "<|im_start|>{{ turn.role }}\n{{ content(turn) }}<|im_end|>\n{% endfor %}"
        + _reply("<|im_start|>assistant\n" + opening)
    )


def _llama(image=""):
    return (
        _content(image, trim=not image)
        + "{{ bos_token }}{% for turn in messages %}"
        + "<|start_header_id|>{{ turn.role }}<|end_header_id|>\n\n{{ content(turn) }}<|eot_id|>"
        + "{% endfor %}"
        + _reply("<|start_header_id|>assistant<|end_header_id|>\n\n")
    )


def _gemma(turns):
    return (
        _content("<start_of_image>", trim=True)
        + turns
        + _ALTERNATING
        + "{{ bos_token }}{% for turn in turns %}"
        + "<start_of_turn>{{ loop.cycle('user', 'model') }}\n"
        + "{% if system and loop.first %}{{ content(system) }}\n\n{% endif %}"
        + "{{ content(turn) }}<end_of_turn>\n{% endfor %}"
        + _reply("<start_of_turn>model\n")
    )


_QWEN_IMAGE = "<|vision_start|><|image_pad|><|vision_end|>"

QWEN2_5_VL = _chatml(
    _QWEN_IMAGE,
    before="{% if messages[0].role != 'system' %}"
    "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n{% endif %}",
)
QWEN3_VL = _chatml(_QWEN_IMAGE)
QWEN3_5 = _chatml(_QWEN_IMAGE, opening="<think>\n")
QWEN3 = _chatml()
INTERNVL = _chatml("<IMG_CONTEXT>\n")
LLAMA = _llama()
MLLAMA = _llama("<|image|>")
GEMMA2 = _gemma(_ALL_TURNS)
GEMMA3 = _gemma(_SYSTEM_APART)

# There is no BOS here: Molmo2's processor adds it.
MOLMO2 = (
    _content()
    + _ALL_TURNS
    + _ALTERNATING
    + "{% set images = turns | map(attribute='content') | reject('string') | sum(start=[])"
    + " | selectattr('type', 'eq', 'image') | list %}"
    + "{% for image in images %}"
    + "{% if loop.length > 1 %}Image {{ loop.index }}{% endif %}<|image|>{% endfor %}"
    + "{% for turn in turns %}<|im_start|>{{ turn.role }}\n{{ content(turn) }}"
    + "{% if turn.role == 'user' or not loop.last %}<|im_end|>\n{% endif %}{% endfor %}"
    + _reply("<|im_start|>assistant\n")
)

SMOLVLM = (
    _content("<image>")
    + "<|im_start|>{% for turn in messages %}{{ turn.role | capitalize }}:"
    + "{{ ' ' if turn.content is string or turn.content[0].type != 'image' }}"
    + "{{ content(turn) }}<end_of_utterance>\n{% endfor %}"
    + _reply("Assistant:")
)

# A written turn has a space after its role, and the generation prompt has none.
LLAVA_ONEVISION = (
    _content()
    + "{% for turn in messages %}<|im_start|>{{ turn.role }} "
    + "{% for part in turn.content if part.type == 'image' %}<image>{% endfor %}"
    + _NEWLINE
    + "{{ content(turn) }}<|im_end|>{% endfor %}"
    + _reply("<|im_start|>assistant\n")
)

# There is no generation prompt: a reply follows [/INST].
MISTRAL = (
    _content()
    + _SYSTEM_APART
    + _ALTERNATING
    + "{{ bos_token }}{% for turn in turns %}{% if turn.role == 'user' %}[INST] "
    + "{% if system and loop.first %}{{ content(system) }}\n\n{% endif %}{{ content(turn) }}[/INST]"
    + "{% else %} {{ content(turn) | trim }}{{ eos_token }}{% endif %}{% endfor %}"
)
