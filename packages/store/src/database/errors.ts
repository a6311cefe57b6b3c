/** The network's and the driver's codes for a server that cannot be reached. */
const UNREACHABLE = /^(ECONN|ENOTFOUND|EAI_AGAIN|EPIPE|ETIMEDOUT|E(HOST|NET)UNREACH|CONNECT|QUE(UE|RY)_TIMEOUT)/;

/** SQLSTATEs that a retry can get past: connection, deadlock, resources, shutdown, a standby, an idle transaction. */
const PASSING = /^(08|40|53|57|25006|25P03)/;

/** The driver's own error, without Drizzle's wrapping, which quotes the query's parameters. */
export function driverError(error: unknown): unknown {
  return error instanceof Error && 'params' in error ? error.cause : error;
}

function codeOf(error: unknown): string {
  const cause = driverError(error);
  return cause instanceof Error && 'code' in cause ? String(cause.code) : '';
}

export function isUnavailable(error: unknown): boolean {
  const code = codeOf(error);
  return UNREACHABLE.test(code) || PASSING.test(code);
}

export function isDiskFull(error: unknown): boolean {
  return codeOf(error) === '53100';
}

export function isUniqueViolation(error: unknown): boolean {
  return codeOf(error) === '23505';
}

/** What a write refers to has just been deleted. */
export function isForeignKeyViolation(error: unknown): boolean {
  return codeOf(error) === '23503';
}
