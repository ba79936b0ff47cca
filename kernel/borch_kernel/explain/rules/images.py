"""Image transforms and folders of images."""

from __future__ import annotations

from borch_kernel.explain.case import Case, Explanation, explains
from borch_kernel.explain.rules.general import first_line


@explains("vision.image_kind")
def transforms_out_of_order(case: Case) -> Explanation:
    return Explanation(
        "A transform was given the wrong kind of image",
        f"{first_line(case.error).rstrip('.')}. `ToTensor` takes a PIL image or a numpy array, and `Normalize` takes only a tensor.",
        "Use `ToTensor()` once, after the transforms that crop or resize and before `Normalize`.",
    )


@explains("vision.integer_image")
def integer_image(case: Case) -> Explanation:
    return Explanation(
        f"`Normalize` needs a float image, but this one is {case['dtype']}",
        "Images load as whole numbers from 0 to 255, and the means and deviations are for 0 to 1.",
        "Convert it first, with `image.float() / 255`.",
    )


@explains("vision.class_folders")
def no_class_folders(case: Case) -> Explanation:
    return Explanation(
        f"`{case['root']}` has no folders in it",
        "`ImageFolder` takes each image's label from the folder that holds it.",
        "Arrange the files as `root/cat/1.png`, `root/dog/1.png`, and pass `root`.",
    )


@explains("vision.empty_class")
def class_without_images(case: Case) -> Explanation:
    names = ", ".join(f"`{each}`" for each in case["classes"][:5])
    return Explanation(
        f"There are no images in {names}",
        "`ImageFolder` takes every folder for a class, also a hidden one such as `.ipynb_checkpoints`.",
        "Delete that folder, or check the endings of its files.",
    )
