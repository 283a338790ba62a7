-- Arguments: the pause between a connection's requests in ms, or 0; how many it sends at once; then optionally a time
-- in seconds since the epoch and the path to ask for from then on. Prints the results as one line of JSON.

-- wrk is slower with `delay` and `request`, so each is defined only where it is needed.
function init(args)
  local pause, pipeline, switch_at = tonumber(args[1]), tonumber(args[2]), tonumber(args[3])
  if pipeline > 1 then
    local requests = string.rep(wrk.format(), pipeline)
    request = function() return requests end
  end
  if pause > 0 then
    delay = function() return pause end
  end
  if switch_at then
    local before, after = wrk.format(), wrk.format(nil, args[4])
    request = function() return os.time() < switch_at and before or after end
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "seconds": %f, "median_ms": %f, "p99_ms": %f, "errors": ' ..
                      '{"connect": %d, "read": %d, "write": %d, "status": %d, "timeout": %d}}',
                      summary.requests, summary.duration / 1e6,
                      latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
                      errors.connect, errors.read, errors.write, errors.status, errors.timeout))
end
