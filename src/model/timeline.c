#include "samptop/model/timeline.h"

void run_info_copy(struct run_info *to, const struct run_info *from)
{
	*to = *from;
	to->host = str_dup(from->host);
	to->kernel = str_dup(from->kernel);
	to->arch = str_dup(from->arch);
	to->cpu_model = str_dup(from->cpu_model);
	to->scope = str_dup(from->scope);
	to->version = str_dup(from->version);
}

void run_info_deinit(struct run_info *run)
{
	free(run->host);
	free(run->kernel);
	free(run->arch);
	free(run->cpu_model);
	free(run->scope);
	free(run->version);
	*run = (struct run_info){ 0 };
}

struct interval_header interval_header_of(const struct interval *interval)
{
	return (struct interval_header){ interval->start_ns, interval->end_ns,
					 interval_selected_ns(interval), interval->plan };
}
