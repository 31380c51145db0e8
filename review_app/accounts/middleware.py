"""Shows times and days in the viewer's own zone."""

from collections.abc import Callable
from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

ZONE_COOKIE = "misstep_zone"  # written by shell.js

Handler = Callable[[HttpRequest], HttpResponse]
_known_zones = cache(available_timezones)


def viewer_time_zone(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        zone = request.COOKIES.get(ZONE_COOKIE)
        with timezone.override(zone if zone and zone in _known_zones() else None):
            return get_response(request)

    return middleware
