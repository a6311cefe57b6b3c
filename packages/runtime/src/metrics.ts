import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

const SECONDS = [0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 15, 60];

/** This process's own metrics. No label holds anything of a customer's. */
export interface Metrics {
  registry: Registry;
  requestSeconds: Histogram<'route' | 'status'>;
  reports: Counter<'kind' | 'outcome'>;
  jobSeconds: Histogram<'kind' | 'outcome'>;
  queueLag: Gauge<'kind'>;
  overloaded: Gauge;
  ruleFailures: Counter<'rule'>;
  deliveries: Counter<'type' | 'outcome'>;
}

export function createMetrics(): Metrics {
  const registry = new Registry();
  const registers = [registry];
  return {
    registry,
    requestSeconds: new Histogram({
      name: 'podpath_http_request_duration_seconds',
      help: 'Time taken to answer a request.',
      labelNames: ['route', 'status'],
      buckets: SECONDS,
      registers,
    }),
    reports: new Counter({
      name: 'podpath_reports_total',
      help: 'Reports accepted, by kind and by what they changed.',
      labelNames: ['kind', 'outcome'],
      registers,
    }),
    jobSeconds: new Histogram({
      name: 'podpath_job_duration_seconds',
      help: 'Time taken by a queue job.',
      labelNames: ['kind', 'outcome'],
      buckets: SECONDS,
      registers,
    }),
    queueLag: new Gauge({
      name: 'podpath_queue_lag_seconds',
      help: 'How long the oldest due work has waited.',
      labelNames: ['kind'],
      registers,
    }),
    overloaded: new Gauge({
      name: 'podpath_overloaded',
      help: '1 while this API process is asking quiet nodes to report less often.',
      registers,
    }),
    ruleFailures: new Counter({
      name: 'podpath_rule_failures_total',
      help: 'Evaluations in which a rule threw an error, and was listed as not checked.',
      labelNames: ['rule'],
      registers,
    }),
    deliveries: new Counter({
      name: 'podpath_delivery_attempts_total',
      help: 'Attempts to deliver an alert, by channel type and outcome.',
      labelNames: ['type', 'outcome'],
      registers,
    }),
  };
}

/** Adds memory, CPU and event-loop figures, for a process that runs long enough to be scraped. */
export function addProcessMetrics({ registry }: Metrics): void {
  collectDefaultMetrics({ register: registry });
  // These gauges are named like counters, which Prometheus's own linter refuses.
  for (const name of ['handles', 'requests', 'resources']) registry.removeSingleMetric(`nodejs_active_${name}_total`);
}
