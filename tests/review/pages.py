"""Names that would act in a page, and a Markdown parser to show that they do not."""

from markdown_it import MarkdownIt

AWKWARD = [
    *("a|b", "a\\|b", "<img src=x>", '6" pipe', "it's", "東京", "C:\\new\\N", "&amp; #35;", "-->"),
    *("`", "`` @me `", "**b**", "@team #12", "[a](b)", "www.example.com", "$$x$$", "a\nb", "```"),
]


def parse_markdown(text):
    """The page's code spans, all its other text, and its tables as rows of code spans per cell."""
    spans, prose, rows = [], [], []
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    for before, token in zip([tokens[0], *tokens], tokens, strict=False):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "html_block":
            prose.append(token.content)
        elif token.type == "inline":
            assert {child.type for child in token.children} <= {
                "text",
                "code_inline",
                "html_inline",
            }
            code = [child.content for child in token.children if child.type == "code_inline"]
            spans += code
            prose += [child.content for child in token.children if child.type != "code_inline"]
            if before.type == "td_open":
                rows[-1].append(code)
    return spans, " ".join(prose), [row for row in rows if row]
