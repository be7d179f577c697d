from seal_platform.rooms import modules_in

modules_in(__name__)
