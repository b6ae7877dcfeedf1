name: help-desk
rubrics:
  helpfulness:
    description: The reply answers the customer's question, and says what to do next.
    bands: {"9-10": "Answers it fully.", "5-6": "Answers part of it.", "1-2": "Does not answer it."}
  tone:
    description: The reply is polite and plain, and does not blame the customer.
