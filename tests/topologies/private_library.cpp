const char* privateGreeting() { return "hello from a private library"; }
