from agentotel.integration import Integration

integration = Integration("openai", "openai", "1.66", "4", lambda patches: None)
