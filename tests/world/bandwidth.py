from core_server.bandwidth.editing import add_window


def add(library, name):
    library.do(add_window, days=range(5), starts="08:00", ends="18:00", limit="5 MB/s", early_starts=False)
    library.do(add_window, days=range(7), starts="22:00", ends="06:00", limit="400 Mbit/s")
