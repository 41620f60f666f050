"""Everything, in any service, that answers a caller who has no credentials and no grant."""

OPEN_ROUTES = frozenset(
    {
        "GET /health",
        "GET /services/{name}?wsdl",
        "GET /api/v1/openapi.json",
        "GET /oai",
        "POST /oai",
        "GET /login",
        "POST /login",
        "GET /about/{key}",
        "GET /ark:{name:rest}",
        "GET /static/{name}",
        "GET /read",
        "GET /read/",
        "GET /read/about",
        "GET /read/browse/{way}",
        "GET /read/collections/{uuid}",
        "GET /read/collections/{uuid}/image",
        "GET /read/items/{uuid}",
        "GET /read/items/{uuid}/open",
        "GET /read/open",
        "GET /read/search",
        "GET /read/static/{name}",
        "GET /public/{scope}/{address:rest}",
        "POST /public/{scope}/{address:rest}",
    }
)
