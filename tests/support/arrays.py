import numpy as np


def host(array):
    """Copies an array of any library to NumPy."""
    return (
        array.cpu().numpy()
        if hasattr(array, "cpu")
        else array.get()
        if hasattr(array, "get")
        else np.asarray(array)
    )
