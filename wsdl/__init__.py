"""The contracts between the services, and the SOAP and MTOM layer that carries them."""
