# The SDK finds its region and credentials in the usual places. Both queues subscribe to the topic.
resources:
  orders: { type: memory_queue }

  sns: { type: sns, options: { endpoint: "${AWS_ENDPOINT_URL:-}" } }
  priced: { type: sns_topic, connector: sns, arn: "${TOPIC_ARN}", retry_delay_s: 5 }

  sqs: { type: sqs, options: { endpoint: "${AWS_ENDPOINT_URL:-}" } }
  billing: { type: sqs_queue, connector: sqs, url: "${BILLING_URL}", wait_time_s: "${WAIT_TIME_S:-20}" }
  shipping: { type: sqs_queue, connector: sqs, url: "${SHIPPING_URL}", wait_time_s: "${WAIT_TIME_S:-20}" }
