import { lazy, type ReactNode } from 'react';
import { Failure } from '../ui/states.tsx';

/** A browser remembers a module that failed to load, so only a reload fetches it again. */
function NotLoaded(): ReactNode {
  return <Failure error={new Error('The charts could not be loaded.')} retry={() => location.reload()} />;
}

/** The chart library is half of the dashboard's code, so it is fetched when it is needed. That may be during an outage. */
export const LossAndLatency = lazy(() =>
  import('./charts.tsx').then(
    (charts) => ({ default: charts.LossAndLatency }),
    () => ({ default: NotLoaded }),
  ),
);
