"""Writes Mitsuba scenes for the tests."""

import warnings

import caustica as ca

_TAGS = {bool: "boolean", str: "string", tuple: "rgb", list: "point", int: "float", float: "float"}


def words(numbers):
    return ", ".join(map(str, numbers))


def plugin(tag, kind, *children, **properties):
    """A tuple is a colour, and a list is a point."""
    members = (
        f'<{_TAGS[type(v)]} name="{k}" value="{words(v) if type(v) in (tuple, list) else v}"/>'
        for k, v in properties.items()
    )
    return "\n".join([f'<{tag} type="{kind}">', *children, *members, f"</{tag}>"])


def to_world(*steps):
    return f'<transform name="to_world">{"".join(steps)}</transform>'


def write(folder, *elements, name="scene.xml", version="3.0.0"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("\n".join([f'<scene version="{version}">', *elements, "</scene>"]))
    return folder / name


def load(folder, *elements, version="3.0.0", **options):
    """In the file's own axes, unless `up` is given."""
    with warnings.catch_warnings(action="ignore", category=ca.LoadWarning):
        return ca.load(write(folder, *elements, version=version), **{"up": "z", **options})
