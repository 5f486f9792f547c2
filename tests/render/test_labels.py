from itertools import combinations

import numpy as np
from matplotlib.text import Text

import segment as sg
from helpers import real
from segment.render.charts import figure_of


def test_the_names_on_a_crowded_map_stay_apart_and_the_title_fits():
    cars = real("datasets", "mtcars")
    places = sg.reduce(cars).scores.to_numpy()
    series = sg.Series("", *places.T.tolist(), labels=[f"Model {i}" for i in range(cars.height)])
    figure = figure_of(sg.Chart("map", "A title that is far longer than the chart is wide " * 2, "points", [series]))
    figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text).padded(-1) for text in figure.axes[0].texts]
    assert len(boxes) == cars.height
    assert sum(a.overlaps(b) for a, b in combinations(boxes, 2)) <= 2  # of 496 pairs
    assert np.all(figure.texts[0].get_window_extent().max <= figure.bbox.max)
