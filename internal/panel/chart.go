package panel

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// A chart's SVG viewBox is chartHeight high and pointWidth wide for each point. It is stretched to fit, so the labels
// are HTML.
const (
	chartHeight  = 100.0
	pointWidth   = 10
	minBarHeight = 2.0 // keeps one failure among thousands visible
)

// chartPoint is one time bucket. A bar chart stacks FailedValue on Value; a line chart plots Value.
type chartPoint struct {
	Time        time.Time
	Value       float64
	FailedValue float64
	IsGap       bool // the bucket has no data
	Tooltip     string
}

type chart struct {
	Title       string
	Points      []chartPoint
	AxisMax     float64
	formatValue func(float64) string // formats a y-axis label
	TimeFormat  string               // the x-axis labels' format: a key of timeFormats in panel.js
}

func newChart(title, timeFormat string, points []chartPoint, formatValue func(float64) string) *chart {
	maxValue := 0.0
	for _, p := range points {
		maxValue = max(maxValue, p.Value+p.FailedValue)
	}
	return &chart{
		Title: title, Points: points, AxisMax: computeAxisMax(maxValue), formatValue: formatValue, TimeFormat: timeFormat,
	}
}

// newCountChart returns a chart whose y-axis labels are plain numbers.
func (t *translator) newCountChart(titleKey, timeFormat string, points []chartPoint) *chart {
	return newChart(t.Sprintf(titleKey), timeFormat, points, func(value float64) string { return t.formatNumber(value) })
}

// computeAxisMax returns a round number that is at least value, and whose half is a round integer too.
func computeAxisMax(value float64) float64 {
	magnitude := math.Pow(10, math.Floor(math.Log10(max(value, 1))))
	for _, factor := range []float64{2, 4, 6, 8} {
		if value <= factor*magnitude {
			return factor * magnitude
		}
	}
	return 10 * magnitude
}

func (c *chart) Width() int { return len(c.Points) * pointWidth }

func (c *chart) PointX(i int) int { return i * pointWidth }

func (c *chart) YAxisLabels() []string {
	return []string{c.formatValue(c.AxisMax), c.formatValue(c.AxisMax / 2), c.formatValue(0)}
}

func (c *chart) XAxisTicks() []time.Time {
	return []time.Time{c.Points[0].Time, c.Points[len(c.Points)/2].Time, c.Points[len(c.Points)-1].Time}
}

func (c *chart) scaleHeight(value float64) float64 {
	if value == 0 {
		return 0
	}
	return max(value/c.AxisMax*chartHeight, minBarHeight)
}

// BarsPath returns the SVG path of the bars of Value, or of FailedValue if isFailedSeries.
func (c *chart) BarsPath(isFailedSeries bool) string {
	var path strings.Builder
	for i, p := range c.Points {
		base, height := chartHeight, c.scaleHeight(p.Value)
		if isFailedSeries {
			base -= height
			height = c.scaleHeight(p.FailedValue)
		}
		if height > 0 {
			fmt.Fprintf(&path, "M%d.5 %.1fv-%.1fh7v%.1fz", c.PointX(i)+1, base, height, height)
		}
	}
	return path.String()
}

// LinePath returns the SVG path through the points, interrupted at gaps.
func (c *chart) LinePath() string {
	var path strings.Builder
	for i, p := range c.Points {
		switch {
		case p.IsGap:
		case c.isGapAt(i - 1):
			path.WriteString("M" + c.formatCoordinates(i))
		default:
			path.WriteString("L" + c.formatCoordinates(i))
		}
	}
	return path.String()
}

// DotsPath returns the SVG path of the isolated points, which LinePath does not draw.
func (c *chart) DotsPath() string {
	var path strings.Builder
	for i, p := range c.Points {
		if !p.IsGap && c.isGapAt(i-1) && c.isGapAt(i+1) {
			path.WriteString("M" + c.formatCoordinates(i) + "h0.01")
		}
	}
	return path.String()
}

func (c *chart) isGapAt(i int) bool { return i < 0 || i == len(c.Points) || c.Points[i].IsGap }

func (c *chart) formatCoordinates(i int) string {
	return fmt.Sprintf("%d %.1f", c.PointX(i)+pointWidth/2, chartHeight-c.scaleHeight(c.Points[i].Value))
}

// activity holds an endpoint's attempt statistics and charts for a time window.
type activity struct {
	webhook.AttemptStats
	AttemptsChart *chart
	LatencyChart  *chart
}

func (a *activity) AttemptCount() int64 { return a.Succeeded + a.Failed }

func (a *activity) MeanLatency() time.Duration { return computeMeanLatency(a.AttemptStats) }

func computeMeanLatency(stats webhook.AttemptStats) time.Duration {
	return stats.LatencySum / time.Duration(max(stats.Succeeded+stats.Failed, 1))
}

func (t *translator) buildActivity(buckets []webhook.AttemptStats, timeFormat string) *activity {
	a := &activity{}
	var attempts, latencies []chartPoint
	for _, bucket := range buckets {
		a.Add(bucket)
		isEmpty := bucket.Succeeded+bucket.Failed == 0
		mean := computeMeanLatency(bucket)
		attempts = append(attempts, chartPoint{
			Time: bucket.Start, Value: float64(bucket.Succeeded), FailedValue: float64(bucket.Failed), IsGap: isEmpty,
			Tooltip: t.Sprintf("chart.attempts_summary", bucket.Succeeded, bucket.Failed),
		})
		latencies = append(latencies, chartPoint{
			Time: bucket.Start, Value: float64(mean) / float64(time.Millisecond), IsGap: isEmpty,
			Tooltip: t.Sprintf("chart.latency_summary", t.formatDuration(mean), t.formatDuration(bucket.LatencyMax)),
		})
	}
	formatLatency := func(ms float64) string { return t.formatDuration(time.Duration(ms) * time.Millisecond) }
	a.AttemptsChart = t.newCountChart("chart.attempts", timeFormat, attempts)
	a.LatencyChart = newChart(t.Sprintf("chart.latency"), timeFormat, latencies, formatLatency)
	return a
}
