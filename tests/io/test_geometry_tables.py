from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from shmlib.io.geometry import read_geometry

NODES = "node,x,y,z\n1,0,0,0\nRoof,0,0,2.5\n"
CHANNELS = "channel,node,direction\na,Roof,x\n"


def read_tables(directory, **tables):
    for name, text in ({"nodes": NODES, "channels": CHANNELS} | tables).items():
        (directory / f"{name}.csv").write_text(text, encoding="utf-8")
    return read_geometry(directory)


def test_read_geometry_reads_spreadsheet_export(tmp_path):
    geometry = read_tables(
        tmp_path,
        nodes="Tower, 2024;;;\n;;;\nNode Name;X [m];Y [m];Z [m]\n;m;m;m\n"
        "01;0;0;0\n;;;\nRoof;0;−1,5;2,5\n",
        lines="From\tTo\n1.0\tROOF\n",
        channels="Set-up;Channel;Node;Direction;Unit\n;A;roof;-Y;m/s²\n2;2;1;z;\nrun 3;2;1;x;\n",
    )
    assert geometry.structure.nodes == {"01": (0, 0, 0), "Roof": (0, -1.5, 2.5)}
    assert geometry.structure.lines == [("01", "Roof")]
    sensors = geometry.list_sensors(Path("run 02.csv"), ["a", "b"], ["", "mm/s"])
    assert [(s.channel, s.node, s.direction, s.quantity) for s in sensors] == [
        (1, "01", (0, 0, 1), "velocity"),
        (0, "Roof", (0, -1, 0), "acceleration"),
    ]
    assert geometry.list_sensors(Path("run 12.csv"), ["a", "b"]) == []


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("direction", "y-"),
        ("direction", "0 -2 0"),
        ("direction", '"(0, -1, 0)"'),
        ("dx,dy,dz", "0,-1,"),
        ("azimuth (°),elevation (°)", "-90,0"),
    ],
)
def test_read_geometry_parses_direction(tmp_path, headings, cells):
    geometry = read_tables(tmp_path, channels=f"channel,node,{headings}\na,1,{cells}\n")
    assert_allclose(geometry.channels[0][1].direction, [0, -1, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("nodes", NODES + "roof,1,1,1", "row 4: node 'roof' is empty or defined twice"),
        ("nodes", NODES + "3,1,,1", "row 4: y must be a number"),
        ("nodes", NODES + "3,1,5,0,0", "row 4: it has more cells"),
        ("nodes", NODES + '3,"1,200",0,0', "row 4: '1,200' may have a thousands separator"),
        ("lines", "from,to\n\n1,7", "row 3: node '7' is not in nodes.csv"),
        ("lines", "1,Roof", "no row has the headings from, to"),
        ("channels", CHANNELS + "b,1,north", "row 3: direction must be"),
        ("channels", CHANNELS + "A,1,x", "row 3: row 2 also gives 'a'"),
        ("channels", CHANNELS + "0,1,x", "row 3: run.csv has no channel '0'"),
        ("quantities", "channel,quantity,unit\na,velocity,g", "row 2: 'g' is not a unit of vel"),
        ("quantities", "channel,quantity,unit\na,vel,mm/sek", "row 2: unit 'mm/sek' is not .* /s2"),
    ],
)
def test_read_geometry_names_file_row_and_cause(tmp_path, table, text, message):
    with pytest.raises(ValueError, match=f"{table}.csv[,:] {message}"):
        read_tables(tmp_path, **{table: text}).list_sensors(Path("run.csv"), ["a", "b"])


def test_read_geometry_reads_pyoma_layout(tmp_path):
    for name, text in {
        "grid.txt": "node_name\t x\t\t y\t\t z\n  1  0 0 0\n  2  0 0 1e+01\n",
        "channel_dofs_7.txt": "Nr.\tNode\tAzimuth\tElevation\tChannel Name\n0\t2\t0\t180\tref x\n",
        "parent_child_assignments.txt": "header\n2\t\t1 0 0\t1\t.5 0 0\n\n####\nremarks\n",
        "quantities.csv": "channel,quantity,gain\nref x,acceleration,-2\n",
    }.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    geometry = read_geometry(tmp_path)
    (sensor,) = geometry.list_sensors(Path("measurement_7.npy"), ["channel 1", "channel 2"])
    assert (sensor.channel, sensor.node, sensor.quantity, sensor.gain) == (
        0,
        "2",
        "acceleration",
        -2,
    )
    assert_allclose(sensor.direction, [-1, 0, 0], atol=1e-12)
    assert geometry.structure.constraints == [("2", (1, 0, 0), "1", (0.5, 0, 0))]


def test_check_file_names_rejects_unmatched_row_if_record_has_none(tmp_path):
    rows = "".join(f"{name}.csv,a,1,x\n" for name in ("run8", "run10", "rum9"))
    geometry = read_tables(tmp_path, channels=f"file,channel,node,direction\n{rows}")
    with pytest.raises(ValueError, match=r"row 4: file 'rum9\.csv' matches no .* is run9\.csv"):
        geometry.check_file_names([Path("run8.csv"), Path("trial.csv"), Path("run9.csv")])
    (note,) = geometry.check_file_names([Path("run8.csv")])
    assert "run10.csv, rum9.csv" in note
