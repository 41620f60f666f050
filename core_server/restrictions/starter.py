"""What the lists hold in a new installation."""

from sqlalchemy.orm import Session

from core_server.restrictions.models import Edition, TrapList

# These bind every harvest, so they name only addresses that do something, and hold nothing to read.
COMMON_TRAPS = r"""
# Reply forms: another copy of the page for each comment
.*[?&]replytocom=\d+(&.*)?

# Share buttons: another address for each page
.*[?&]share=(email|facebook|linkedin|pinterest|reddit|tumblr|twitter)(&.*)?
https?://(www\.)?facebook\.com/sharer(/sharer)?\.php\?.*
https?://(www\.)?(twitter|x)\.com/(intent/(tweet|post)|share)\?.*
https?://(www\.)?linkedin\.com/(shareArticle|sharing/share-offsite/)\?.*

# Shops: links that fill a basket or a list
.*[?&](add-to-cart|add_to_wishlist|remove_item)=.*
.*/(checkout/cart|wishlist/index|catalog/product_compare)/add/.*

# Login forms that carry the page to return to
.*/wp-login\.php\?(.*&)?redirect_to=.*
.*[?&]title=Special:(UserLogin|CreateAccount)&(.*&)?returnto=.*

# Wikis: the edit form of each page that does not exist
.*[?&]action=edit&redlink=1

# Folder listings, sorted each way by each column
.*/\?C=[NMSD][;&]O=[AD]
""".strip()


def start_restrictions(session: Session) -> None:
    description = "Addresses that act or repeat, and hold nothing new to read."
    session.add(Edition(id=1))
    session.add(TrapList(name="Common traps", description=description, lines=COMMON_TRAPS, added_by="Set-up"))
