"""Show the source's docstrings as they read there: they are plain text, and not Markdown."""

import re

import griffe

ROLE = re.compile(r":(?:attr|class|data|func|meth|mod):`~?")
DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
# Code, indented lines and an *emphasised* word come first and are passed over.
CODE_OR_SIGN = re.compile(
    r"^```.*?^```|(`+).*?\1|^    [^\n]*|(?<!\S)\*[a-z]{2,}\*(?!\w)|(?P<sign>[*_<\[])", re.S | re.M
)


def as_markdown(text):
    """Fence the examples, and keep the signs in ``r* = max(r_i)`` from being markup."""
    text = DOCTEST.sub(r"```pycon\n\g<0>\n```", ROLE.sub("`", text))
    return CODE_OR_SIGN.sub(
        lambda match: f"&#{ord(match[0])};" if match["sign"] else match[0], text
    )


def bare(annotation):
    """The type alone, if it is ``Annotated`` with something more."""
    if isinstance(annotation, griffe.ExprSubscript) and str(annotation.left) == "Annotated":
        return annotation.slice.elements[0]
    return annotation


def describe_descriptor(owner, item):
    """Show an inherited ``regret = _Total()`` as a property, in the words of the class's list."""
    member = owner.inherited_members.get(item.name)
    if member and member.is_attribute and str(member.value).startswith("_"):
        target = member.final_target
        target.value, target.labels = None, {"property"}
        target.docstring = griffe.Docstring(item.description, parent=target)


class PlainDocstrings(griffe.Extension):
    def on_object(self, *, obj, **_):
        if obj.docstring is None:
            # Only what has a docstring is shown, which should hide fields and nothing else.
            if not obj.is_attribute or obj.parent.is_module or "property" in obj.labels:
                obj.docstring = griffe.Docstring("", parent=obj)
            return
        # A docstring is parsed here whether or not it is shown, so it must not fail the build.
        obj.docstring.parsed = obj.docstring.parse("google", warnings=False)
        for section in obj.docstring.parsed:
            if section.kind is griffe.DocstringSectionKind.text:
                section.value = as_markdown(section.value)
            elif section.kind is not griffe.DocstringSectionKind.examples:
                for item in section.value if isinstance(section.value, list) else [section.value]:
                    item.description = as_markdown(item.description)
                    item.annotation = bare(item.annotation)
                    if section.kind is griffe.DocstringSectionKind.attributes:
                        describe_descriptor(obj, item)
