from tests.sites import Site, closed_port


class Town(Site):
    """A site whose crawl waits at the mayor's page, with a calendar and the news still in its queue."""

    def __init__(self):
        super().__init__()
        self.days = [f"/calendar/{day}" for day in range(1, 6)]
        self.county = f"http://127.0.0.1:{closed_port()}/county"
        links = ["/calendar/0", "/gone", "/mayor", *self.days, "/news", self.county]
        self.page("/", links=links, images=["/crest.png"])
        self.file("/crest.png")
        for path in ("/calendar/0", "/calendar/6", "/mayor", *self.days):
            self.page(path)
        self.page("/news", links=["/calendar/6"])
        self.mayor = self.gate("/mayor")
