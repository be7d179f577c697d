from seal_platform.rooms import urlpatterns_in

urlpatterns = urlpatterns_in(__name__)
