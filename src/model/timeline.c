#include "samptop/model/timeline.h"

void run_copy(struct run *to, const struct run *from)
{
	*to = *from;
	to->host = str_dup(from->host);
	to->kernel = str_dup(from->kernel);
	to->arch = str_dup(from->arch);
	to->cpu_model = str_dup(from->cpu_model);
	to->scope = str_dup(from->scope);
	to->version = str_dup(from->version);
}

void run_deinit(struct run *run)
{
	free(run->host);
	free(run->kernel);
	free(run->arch);
	free(run->cpu_model);
	free(run->scope);
	free(run->version);
	*run = (struct run){ 0 };
}
