"""Probes come by IP address and plain HTTP, which the site's own middleware would turn away."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

from misstep.operations.urls import urlpatterns

View = Callable[[HttpRequest], HttpResponseBase]


def answer_probes(get_response: View) -> View:
    views: dict[str, View] = {f"/{route.pattern}": route.callback for route in urlpatterns}

    def middleware(request: HttpRequest) -> HttpResponseBase:
        return views.get(request.path_info, get_response)(request)

    return middleware
