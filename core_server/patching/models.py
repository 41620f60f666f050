from core_server.harvests.patch_jobs import PatchJob

__all__ = ["PatchJob"]
