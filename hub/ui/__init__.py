"""The kit that Roost's terminal interfaces share: decoding input, themes, styled text and dialogs."""
