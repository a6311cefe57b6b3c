import { AwsClient } from 'aws4fetch';

const TIME_LIMIT_MS = 2000;

/** Asks Lambda to run a function, without waiting for it. `env` holds the variables that Lambda itself sets. */
export function functionCaller(name: string, env: NodeJS.ProcessEnv): () => Promise<void> {
  const region = env.AWS_REGION ?? '';
  const endpoint = env.AWS_ENDPOINT_URL_LAMBDA ?? `https://lambda.${region}.amazonaws.com`;
  const client = new AwsClient({
    accessKeyId: env.AWS_ACCESS_KEY_ID ?? '',
    secretAccessKey: env.AWS_SECRET_ACCESS_KEY ?? '',
    sessionToken: env.AWS_SESSION_TOKEN,
    service: 'lambda',
    region,
    retries: 0,
  });
  return async () => {
    const response = await client.fetch(`${endpoint}/2015-03-31/functions/${encodeURIComponent(name)}/invocations`, {
      method: 'POST',
      headers: { 'x-amz-invocation-type': 'Event' },
      body: '{}',
      signal: AbortSignal.timeout(TIME_LIMIT_MS),
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`Lambda answered ${response.status}`);
  };
}
