from digital_asset_store.access import rules
from digital_asset_store.calls import Call
from wsdl.access import RulesHeld
from wsdl.mtom import Attachment, whole

LARGEST_RULE_SET = 500 * 10**6


class EnforcingCalls(Call):
    def renew_rule_set(self, version: int, sha256: str) -> RulesHeld:
        self._require_core()
        return rules.renew(self.store.folder, version, sha256)

    def save_rule_set(self, version: int, sha256: str, content: Attachment) -> RulesHeld:
        self._require_core()
        refusal = "A rule set takes at most 500 MB. Publish whole results, not single pages."
        return rules.save(self.store.folder, version, sha256, whole(content, LARGEST_RULE_SET, refusal))
