"""A module for each part of the site. A page's function reads the request, calls a service and replies."""

from webapp.pages import account, agents, assets, dashboard, harvest, harvest_actions, new_harvest, records

ROUTES = [
    route
    for module in (account, agents, assets, dashboard, harvest, harvest_actions, new_harvest, records)
    for route in module.routes.table
]
