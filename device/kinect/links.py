"""The chain from Python to a tracked skeleton, and how to mend each link of it."""

from ..skeleton import InputError

# In the order in which they are tried. "recording" takes the place of "device" for a file.
ADVICE = {
    "pyk4a": "Install the Azure Kinect Sensor SDK 1.4 with its headers, then `pip install 'posewords[kinect]'`. "
    "If libk4a is in an unusual place, give --k4a-library.",
    "libraries": "Install the Azure Kinect Body Tracking SDK 1.1, or give its library as --k4abt-library.",
    "model": "Give the Body Tracking SDK's dnn_model_2_0_op11.onnx as --tracker-model.",
    "device": "Check the power supply and the USB 3 cable, and close any other program that uses the camera. "
    "Linux needs the SDK's 99-k4a.rules in /etc/udev/rules.d.",
    "recording": "Give a whole .mkv file with depth and infrared tracks, as k4arecorder writes.",
    "tracker": "Try --tracker cpu. For the GPU, Linux needs CUDA 11.4 and cuDNN 8.2, and every mode needs the "
    "SDK's own onnxruntime library.",
    "frame": "Unplug the camera's power and plug it in again. The depth engine needs OpenGL 4.4 and a display: "
    "over SSH or in a service, set DISPLAY.",
}


class BrokenLinkError(InputError):
    """One link of the chain failed. `log` holds the last lines that the SDK wrote."""

    def __init__(self, link: str, problem: str, log: tuple[str, ...] = ()) -> None:
        super().__init__(link, problem, log)
        self.link, self.problem, self.log = link, problem, log
        self.advice = ADVICE[link]

    def __str__(self) -> str:
        return f"{self.problem}. {self.advice}"
