"""Prefect flows and the command line."""

import os

# Prefect starts its analytics when it is imported, so these are set before any module here can import it.
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
)
