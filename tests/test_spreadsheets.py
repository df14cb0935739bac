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


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("x1,y1,x2,y2", "10,20,40,60"),
        ("x1,x2,y1,y2", "10,40,20,60"),
        ("x1,y1,w,h", "10,20,30,40"),
        ("x,y,x2,y2", "10,20,40,60"),
        ("xmin,ymin,width,height", "10,20,30,40"),
        ("x,y,left,top,right,bottom", "25,40,10,20,40,60"),
        ("width,height,x,y,w,h", "640,480,10,20,30,40"),
        ("w,h,x,y,width,height", "640,480,10,20,30,40"),
        ("x,y,w,h,width,height", "10,20,30,40,640,480"),
        ("width,height,x,y,width,height", "640,480,10,20,30,40"),
        ("bbox_width,bbox_height,bbox_x,bbox_y,width,height", "30,40,10,20,640,480"),
        ("width,height,class,xmin,ymin,xmax,ymax", "640,480,Person,10,20,40,60"),
        ("xmin,ymin,xmax,ymax,class,name", "10,20,40,60,14,person"),
        ("class,ｘ,ｙ,ｗ,ｈ", "ｐｅｒｓｏｎ,１０．０,20,30,40"),
        ("name,class,x,y,w,h", "Zoe,0,10,20,30,40"),
    ],
)
def test_each_header_gives_the_same_box(tmp_path, photos, header, row):
    path = saved(tmp_path, f"file,{header}\nx/b.jpg,{row}")
    assert read_boxes(path, photos) == {photos[1]: [(10, 20, 40, 60)]}


def test_rows_of_other_things_or_with_empty_boxes_cost_only_themselves(tmp_path, photos, caplog):
    rows = ["dog,5,6,7,8", "person,,,,", "person,0,0,0,0", "person,5,2,3,4", "pedestrian,1,2,3,4"]
    text = "file,class,x0,y0,x1,y1\ny/b.jpg\n" + "".join(f"x/b.jpg,{row}\n" for row in rows)
    assert read_boxes(saved(tmp_path, text), photos) == {photos[1]: [(1, 2, 3, 4)]}
    assert re.search(r"1 of its rows, for 'dog'\n.*line 6: the box .* is empty", caplog.text)


def test_rows_for_photos_outside_the_run_are_passed_over(tmp_path, photos):
    text = "file,x0,y0,x1,y1\npictures/x/b.jpg,1,2,3,4\npictures/y/b.jpg,5,6,7,8"
    assert read_boxes(saved(tmp_path, text), photos[2:]) == {photos[2]: [(5, 6, 7, 8)]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.jpg;1;2;3;4", "add its folder"),
        ("c.jpg;1;2;3;4", "no photo called c.jpg"),
        ("x/b.jpg;1;2;3", "the y1 is missing"),
        ("zo? 1.JPG;1;2;3;4", "CSV UTF-8"),
        ("x/b.jpg;1;2;3;nan", "not a number"),
        ("x/b.jpg;1;2;3;1.234", "thousands or decimals"),
        ("x/b.jpg;1;2;3;1,234", "thousands or decimals"),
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
        ("file,x0,y0,x1,y1\nzoë 1.JPG,1,2,3,4".encode("cp1252"), "line 2.*Save As.*CSV UTF-8"),
        (
            "file,width,height,w,h,x,y\nx/b.jpg,9,9,1,1,1,1",
            "'x,y,width,height' or 'x,y,w,h'",
        ),
        ("file,x0,y0,x1,y1,x2,y2\nx/b.jpg,1,2,3,4,5,6", "could be"),
        ("file,class,x,y,w,h\nx/b.jpg,0,1,2,3,4\nx/b.jpg,16,1,2,3,4", "which rows are people"),
        ("file,label,x,y,w,h\nx/b.jpg,dog,1,2,3,4", "holds 'dog'"),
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
