import re

import pytest

from bodyseg.datasets.spreadsheets import read_boxes, read_viewpoints
from bodyseg.errors import BodysegError


@pytest.fixture
def photos(tmp_path):
    paths = [tmp_path / "pictures" / name for name in ("zoë 1.JPG", "x/b.jpg", "y/b.jpg")]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def saved(folder, text):
    (folder / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "table.csv"


@pytest.mark.parametrize(
    "text",
    [
        "file,x0,y0,x1,y1\nzoë 1.JPG,1.5,2,30,40\nx/b.jpg,1,2,3,4\nx/b.jpg,5,6,7,8\n",
        "\ufeffsep=;\r\nMy boxes;;;;\r\n;;;;\r\nFile name;X0 (px);Y0;X1;Y1;note\r\n"
        "zoe\u0308 1.jpg;1,5;2;30;40;hi\r\n;;;;\r\nx\\b.jpg;1;2;3;4\r\nx\\b.jpg;5;6;7;8;\r\n",
        "y_max\tx_max\ty_min\tx_min\timage\r40\t30\t2\t1.500\tpictures/zoë 1.JPG\r"
        "4\t3\t2\t1\t./x/b.jpg\r# a remark\r8\t7\t6\t5\tx/b.jpg",
        ',photo, x, y, w, h\n0, "zoë 1.JPG", "1,5", 2, 28.5, 38 px\n'
        "1,x/b.jpg,1,2,2,2\n2,x/b.jpg,5,6,2,2",
    ],
)
def test_boxes_as_people_save_them(tmp_path, photos, text):
    expected = {photos[0]: [(1.5, 2, 30, 40)], photos[1]: [(1, 2, 3, 4), (5, 6, 7, 8)]}
    assert read_boxes(saved(tmp_path, text), photos) == expected


def test_rows_for_photos_outside_the_run_are_passed_over(tmp_path, photos):
    text = "file,x0,y0,x1,y1\npictures/x/b.jpg,1,2,3,4\npictures/y/b.jpg,5,6,7,8"
    assert read_boxes(saved(tmp_path, text), photos[2:]) == {photos[2]: [(5, 6, 7, 8)]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.jpg;1;2;3;4", "add its folder"),
        ("c.jpg;1;2;3;4", "no photo called c.jpg"),
        ("x/b.jpg;1;2;3", "the y1 is missing"),
        ("x/b.jpg", "the box is missing"),
        ("x/b.jpg;1;2;3;nan", "not a number"),
        ("x/b.jpg;1;2;3;1.234", "thousands or decimals"),
        ("x/b.jpg;1;2;3;1,234", "thousands or decimals"),
        ("x/b.jpg;5;2;3;4", "is empty"),
        ("x/b.jpg;1;2;3;4;5", "6 cells under 5 headings"),
    ],
)
def test_a_bad_row_is_named(tmp_path, photos, row, cause):
    with pytest.raises(BodysegError, match=rf"table\.csv, line 3: .*{re.escape(cause)}"):
        read_boxes(saved(tmp_path, f"file;x0;y0;x1;y1\n\n{row}\n"), photos)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x/b.jpg,1,2,3,4", "needs a header"),
        ("file,x0,y0,x1,y1\n", "no rows"),
        ("file,x0,y0,x1,y1,x1\nx/b.jpg,1,2,3,4,5", "two columns are called 'x1'"),
        ("file,x0,y0,x1,y1\nzoë 1.JPG,1,2,3,4".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_bad_file_is_named(tmp_path, photos, text, cause):
    with pytest.raises(BodysegError, match=rf"table\.csv.*{cause}"):
        read_boxes(saved(tmp_path, text), photos)


@pytest.mark.parametrize(
    "text",
    [
        "x/b.jpg,315\ny/b.jpg,0",
        "File;Viewpoint (°)\nx/b.jpg;−45°\ny/b.jpg;360,0",
        "viewpoint,file,x0,y0,x1,y1\n315.0,x/b.jpg,,,,\n0,y/b.jpg",
    ],
)
def test_viewpoints_as_people_save_them(tmp_path, photos, text):
    views = read_viewpoints(saved(tmp_path / "pictures", text))
    assert [(v.image, v.viewpoint, v.box) for v in views] == [
        (photos[1], 315, None),
        (photos[2], 0, None),
    ]


def test_accents_typed_apart_from_their_letters(tmp_path, photos):
    (view,) = read_viewpoints(saved(tmp_path / "pictures", "zoe\u0308 1.JPG,90"))
    assert view.image.samefile(photos[0])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x/b.jpg,", "viewpoint is missing"),
        ("x/b.jpg,3", "not one of the degrees"),
        ("x/b.jpg,left", "not a number"),
        ("c.jpg,0", r"c\.jpg is missing"),
    ],
)
def test_a_bad_viewpoint_is_named(tmp_path, photos, row, cause):
    with pytest.raises(BodysegError, match=f"line 2: .*{cause}"):
        read_viewpoints(saved(tmp_path / "pictures", f"file,viewpoint\n{row}"))
