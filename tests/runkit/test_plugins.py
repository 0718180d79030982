"""Finding and loading plug-ins, with small packages that are installed into a temporary folder."""

import sys

import pytest

from runkit import plugins
from runkit.errors import UserError
from runkit.plugins import DETECTORS, READERS, load_plugin, plugin_names


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that installs a package with one module, named like the package, and one entry point."""
    packages = []

    def install_package(package, group, entry_point, source="def read(stream): return []"):
        site = tmp_path / package
        metadata_folder = site / f"{package}-1.0.dist-info"
        metadata_folder.mkdir(parents=True)
        (metadata_folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (metadata_folder / "entry_points.txt").write_text(f"[{group}]\n{entry_point}\n")
        (site / f"{package}.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        packages.append(package)
        plugins._entry_points.cache_clear()

    yield install_package
    plugins._entry_points.cache_clear()
    for package in packages:
        sys.modules.pop(package, None)


def test_names_are_listed_by_group_without_importing_anything(install):
    install("plugin_a", "bingli.readers", "chart = plugin_a:read")
    install("plugin_b", "bingli.readers", "note = plugin_b:read")
    install("plugin_c", "bingli.detectors", "beds = plugin_c:read")
    assert plugin_names(READERS) == ["chart", "note"]
    assert plugin_names(DETECTORS) == ["beds"]
    assert not {"plugin_a", "plugin_b", "plugin_c"} & set(sys.modules)


def test_only_the_requested_plugin_is_imported(install):
    install("plugin_a", READERS, "note = plugin_a:read")
    install("plugin_b", READERS, "broken = plugin_b:read", source="raise RuntimeError")
    assert load_plugin(READERS, "note") is sys.modules["plugin_a"].read


def test_two_objects_with_one_name_are_refused(install):
    install("plugin_a", READERS, "note = plugin_a:read")
    install("plugin_b", READERS, "note = plugin_b:read")
    with pytest.raises(UserError, match="registered twice") as error:
        load_plugin(READERS, "note")
    assert "plugin_a:read" in str(error.value) and "plugin_b:read" in str(error.value)


def test_one_object_that_two_packages_register_is_accepted(install):
    install("plugin_a", READERS, "note = plugin_a:read")
    install("plugin_b", READERS, "note = plugin_a:read")
    assert plugin_names(READERS) == ["note"]
    assert load_plugin(READERS, "note") is sys.modules["plugin_a"].read


@pytest.mark.parametrize(
    ("source", "cause"),
    [("import no_such_library", "no_such_library"), ("raise RuntimeError('no licence')", "no licence"), ("", "'read'")],
)
def test_a_plugin_that_cannot_be_loaded_is_a_user_error_with_its_cause(install, source, cause):
    install("plugin_a", READERS, "note = plugin_a:read", source)
    with pytest.raises(UserError, match=rf"'note' \(plugin_a:read\) could not be imported: .*{cause}"):
        load_plugin(READERS, "note")
