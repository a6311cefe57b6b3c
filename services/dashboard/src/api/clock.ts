// The service's time. Ages and deadlines are reckoned from it, because a browser's clock may be hours out.

/** The Date header has whole seconds and takes a moment to arrive, so a smaller difference is no difference. */
const LEAST_SKEW_MS = 3000;

let skewMs = 0;

/** `askedAt` is by the browser's clock. The service wrote its header at some time between then and now. */
export function setClockBy(response: Response, askedAt: number): void {
  const served = Date.parse(response.headers.get('date') ?? '');
  if (Number.isNaN(served)) return;
  const fits = (skew: number): boolean =>
    served > askedAt + skew - LEAST_SKEW_MS && served < Date.now() + skew + LEAST_SKEW_MS;
  if (fits(0)) skewMs = 0;
  else if (!fits(skewMs)) skewMs = served - Date.now();
}

export function serviceNow(): number {
  return Date.now() + skewMs;
}

export function daysFromNow(days: number): string {
  return new Date(serviceNow() + days * 86_400_000).toISOString();
}
