import { z } from 'zod';

const MIN_SECRET_LENGTH = 24;

function wholeNumber(min: number, max: number): z.ZodType<number> {
  const error = `a whole number from ${min} to ${max}`;
  return z.string().regex(/^\d+$/, error).transform(Number).pipe(z.number(error).min(min, error).max(max, error));
}

const httpUrl = z.url({ protocol: /^https?$/, error: 'an http:// or https:// URL' });
const baseUrl = httpUrl.transform((url) => url.replace(/\/+$/, ''));
const flag = z.stringbool({ error: 'true or false' });
const bearerKey = z.string().min(MIN_SECRET_LENGTH, `at least ${MIN_SECRET_LENGTH} characters long`);
const perSecond = wholeNumber(1, 1_000_000);

const chartAddress = z.string().regex(/^(oci|https?):\/\/[^\s@]+$/, 'an oci:// or https:// address with no password');
const imageName = z
  .string()
  .regex(
    /^[a-z\d][\w.-]*((:\d+)?(\/[\w.-]+)+)?(:[\w.-]+)?(@sha256:[\da-f]{64})?$/,
    'an image name such as registry.example.com/podpath-reporter, with or without a tag or digest',
  );

const encryptionKeys = z
  .string()
  .transform((list) => list.split(',').map((key) => key.trim()))
  .refine(
    (keys) => keys.every((key) => key.length >= MIN_SECRET_LENGTH),
    `a comma-separated list of keys, newest first, each of ${MIN_SECRET_LENGTH} characters or more (openssl rand -base64 32 makes one)`,
  );

/** Reads one variable. Each schema's error completes the sentence "NAME should be …". */
type Read = <Value>(name: string, schema: z.ZodType<Value>) => Value | undefined;

function collect(read: Read) {
  return {
    host: read('HOST', z.string().regex(/^[\w.:%-]+$/, 'an IP address or a host name')) ?? '127.0.0.1',
    port: read('PORT', wholeNumber(0, 65_535)) ?? 8787,
    databaseUrl: read('DATABASE_URL', z.string().regex(/^postgres(ql)?:\/\//, 'a postgres:// URL')),
    databaseConnections: read('PODPATH_DATABASE_CONNECTIONS', wholeNumber(1, 1000)) ?? 10,
    redisUrl: read('REDIS_URL', z.url({ protocol: /^rediss?$/, error: 'a redis:// or rediss:// URL' })),
    dataDir: read('PODPATH_DATA_DIR', z.string()) ?? '.podpath',
    adminKey: read('PODPATH_ADMIN_KEY', bearerKey),
    operatorKey: read('PODPATH_OPERATOR_KEY', bearerKey),
    encryptionKeys: read('PODPATH_ENCRYPTION_KEYS', encryptionKeys) ?? [],
    publicUrl: read('PODPATH_PUBLIC_URL', baseUrl),
    reporterChart: read('PODPATH_REPORTER_CHART', chartAddress),
    reporterImage: read('PODPATH_REPORTER_IMAGE', imageName),
    trustedProxies: read('PODPATH_TRUSTED_PROXIES', wholeNumber(0, 10)) ?? 0,
    allowPrivateWebhooks: read('PODPATH_ALLOW_PRIVATE_WEBHOOKS', flag) ?? false,
    slackApiUrl: read('PODPATH_SLACK_API_URL', baseUrl) ?? 'https://slack.com/api',
    pagerDutyUrl: read('PODPATH_PAGERDUTY_URL', baseUrl) ?? 'https://events.pagerduty.com',
    heartbeatUrl: read('PODPATH_HEARTBEAT_URL', httpUrl),
    workerPort: read('PODPATH_WORKER_PORT', wholeNumber(0, 65_535)),
    workerFunction: read('PODPATH_WORKER_FUNCTION', z.string()),
    tokenRate: read('PODPATH_TOKEN_RATE', perSecond) ?? 2000,
    keyRate: read('PODPATH_KEY_RATE', perSecond) ?? 200,
    orgRate: read('PODPATH_ORG_RATE', perSecond) ?? 10_000,
    maxClusters: read('PODPATH_MAX_CLUSTERS', wholeNumber(1, 1_000_000)) ?? 10_000,
    maxNodes: read('PODPATH_MAX_NODES', wholeNumber(1, 100_000)) ?? 10_000,
    stateMegabytes: read('PODPATH_STATE_MEGABYTES', wholeNumber(1, 1_000_000)),
    orgGigabytes: read('PODPATH_ORG_GIGABYTES', wholeNumber(1, 1_000_000)) ?? 500,
    retentionDays: read('PODPATH_RETENTION_DAYS', wholeNumber(1, 3650)) ?? 30,
    summaryRetentionDays: read('PODPATH_SUMMARY_RETENTION_DAYS', wholeNumber(1, 3650)) ?? 400,
    logLevel:
      read(
        'PODPATH_LOG_LEVEL',
        z.enum(['debug', 'info', 'warn', 'error', 'silent'], 'debug, info, warn, error or silent'),
      ) ?? 'info',
  };
}

export type Settings = ReturnType<typeof collect>;

/** Throws one error that names every bad setting. It never quotes a value, since many are secrets. */
export function readSettings(env: Record<string, string | undefined>): Settings {
  const faults: string[] = [];
  const settings = collect((name, schema) => {
    // Compose and Helm pass an unset value as an empty one, and a secret from a file often ends in a newline.
    const text = env[name]?.trim();
    if (!text) return undefined;
    const result = schema.safeParse(text);
    if (!result.success) faults.push(`${name} should be ${result.error.issues[0]?.message}`);
    return result.data;
  });
  if (settings.operatorKey && settings.operatorKey === settings.adminKey) {
    faults.push('PODPATH_OPERATOR_KEY should differ from PODPATH_ADMIN_KEY');
  }
  if (faults.length > 0) throw new Error(faults.join('; '));
  return settings;
}

/** Where this process listens, as a URL that works on the same machine. */
export function localUrl({ host, port }: Pick<Settings, 'host' | 'port'>): string {
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}

/** The base of links in alerts and replies, without a final slash. */
export function serviceUrl(settings: Settings): string {
  return settings.publicUrl ?? localUrl(settings);
}

/** For a process that is one among several, which the embedded database does not allow. */
export function readSharedSettings(env: Record<string, string | undefined>, who: string): Settings {
  const settings = readSettings(env);
  if (settings.databaseUrl) return settings;
  throw new Error(`DATABASE_URL should be set for ${who}. Without Postgres, run \`podpath serve\`.`);
}
