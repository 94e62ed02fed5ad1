reason-honeypot = Posted in the honeypot channel
reason-speed = Posted in several channels faster than a person can
reason-spread = One account posted the same thing in several channels
reason-repeat = One account posted the same thing again and again
reason-crowd = Several newcomers posted the same thing
reason-flood = One account flooded a channel
reason-mentions = A mass mention
reason-incident-copy = A copy of another message in the incident
