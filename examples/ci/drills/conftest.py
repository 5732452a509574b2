"""Adds @pytest.mark.drill(fault=..., hypothesis=...), which reaches the report even when a test is skipped."""

import pytest


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "drill(fault, hypothesis): what a failure drill injects and expects")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if marker := item.get_closest_marker("drill"):
            item.user_properties.extend(marker.kwargs.items())
