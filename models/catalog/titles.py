"""What cards, messages and undo steps call an activity."""

from .catalog import Catalog


def title_of(cluster: int, name: str | None) -> str:
    return name or f"Activity {cluster}"


def title(catalog: Catalog, cluster: int) -> str:
    """Its name, or else such as "Activity 7"."""
    return title_of(cluster, catalog.name_of(cluster))


def quoted(catalog: Catalog, cluster: int) -> str:
    """Its title within a sentence, where a name stands in quotation marks."""
    return f"“{name}”" if (name := catalog.name_of(cluster)) else title(catalog, cluster)
