"""The store's jobs in threads, as starting a process takes longer than most of them do."""

import pickle
import threading

from digital_asset_store import jobs


class _Thread(threading.Thread):
    pid = None

    def __init__(self, perform, work, answer, _in_background, *rest):
        super().__init__(target=perform, args=(pickle.loads(pickle.dumps(work)), answer, False, *rest))
        self.start()

    @property
    def exit_code(self):
        return None if self.is_alive() else 0


def run_jobs_in_threads(monkeypatch):
    monkeypatch.setattr(jobs.STARTER, "start", _Thread)
    monkeypatch.setattr(jobs, "stop_all", lambda threads: [each.join() for each in threads])
