"""Parts of a site that never end. Where the address cannot prove a trap, the content must."""
